persona: a
knowledge_base: Opening hours: nine to five
