persona: a
initial: j.a
