persona: a
policies:
  silence: {prompts: [Hello?]}
