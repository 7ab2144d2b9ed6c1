persona: a
knowledge_base: "never closed
initial: j.a
