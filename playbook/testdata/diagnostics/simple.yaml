persona: Just text
objections: [{trigger: Too dear.}]
tools: []
supervisor: true
playbook:
  - id: ask
    say: "Read back {{ phone if given, else skip it }} to {{ name }}."
    done_wehn: They agree.
    require: [phone]
    then: clsoe
    then_say: "{{ broken"
    kb: true
  - {id: close, branches: [{when: They linger., to: ask}]}
interrupts:
  - {when: Goodbye., to: close}
