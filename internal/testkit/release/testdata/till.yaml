env: {API: "${API}"}
journeys:
  till:
    checkpoints:
      - id: ask
        slots: {order: {from_host: true}, ssn: {from_host: true}, pin: {from_host: true}}
        advance_when:
          - {when: They agree, to: till.pay}
      - id: pay
        pipeline: pay
        on_failure: till.sorry
        advance_when:
          - {when: pipeline.ok, judge: expr, to: till.paid}
      - id: paid
        advance_when:
          - {when: They agree, to: till.pay}
          - {when: They are done, to: till.bye}
      - {id: bye, terminal: true, outcome: paid, say_verbatim: "Your receipt is {{ results.charge.data.ref }}."}
      - {id: sorry, terminal: true, outcome: failed, say_verbatim: Something went wrong.}
tools:
  - id: charge
    method: POST
    url: "{{ env.API }}/charges/{{ slots.order }}"
    body: {amount: 40, ssn: "{{ slots.ssn }}", pin: "{{ slots.pin }}"}
    run_once: true
    store_response_as: charge
  - id: confirm
    method: POST
    url: "{{ env.API }}/confirmations/{{ slots.order }}"
    body: {charge: "{{ results.charge.data.ref }}", ssn: "{{ slots.ssn }}", pin: "{{ slots.pin }}"}
pipelines:
  - {id: pay, steps: [{tool: charge}, {tool: confirm}]}
