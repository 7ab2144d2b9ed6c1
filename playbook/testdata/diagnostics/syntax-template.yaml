tools:
  - id: a
    method: GET
    url: {{ env.API }}/path
