# Uses every key of the full format that has an effect, and draws no warning.
x-defaults: &api
  method: post
  headers: {Authorization: "Bearer {{ env.TOKEN }}"}

persona: You book ferry crossings.
knowledge_base: "Sailings: {{ views.sailings }}"
multi_entity: yes
llm: {provider: OpenAI, model: big, director: {provider: anthropic, model: small}}
guidelines:
  channel: Text
  tone: casual
  language: [fr, en]
  call_type: booking
  timezone: Europe/Paris
  memory_enabled: true
  followup_enabled: "on"
  gender: female
pronunciations:
  - {word: Ouistreham, respelling: wees-tray-AHM, ipa: wistʁeam, language: fr, provider: any, context: force}
env: {API: "${FERRY_API:-http://127.0.0.1:9}", TOKEN: "${FERRY_TOKEN}", VERSION: 1.10, BLANK: null}
views:
  sailings: pluck(results.sailings.data.items, 'name')
initial: trip.hello

journeys:
  trip:
    checkpoints:
      - id: choose
        goal: Pick a sailing
        guidance: "{% if slots.error_context %}Apologise. {% endif %}Offer {{ views.sailings }}."
        never_say: [guaranteed]
        gate: Soft
        on_enter: [list_sailings]
        tools: [weather]
        turn_budget: "6"
        on_failure: help.person
        exit_say: One moment.
        slots:
          day: {type: date, required: true, invalidates: [sailing, hold]}
          sailing: {resolve_from: {result: sailings}, description: The sailing's id}
          deck: {type: enum, values: [upper, 2, no], gate: hard}
          member: {type: bool, authoritative: true, from_host: true}
          note:
        advance_when:
          - {when: a member has chosen, to: trip.pay, requires: [sailing, member], set: {rate: 0.5, code: 0123, tags: [a, 1]}}
      - id: hello
        auto: true
        say_verbatim: Channel Ferries.
        advance_when: [{when: greeted, to: trip.choose}]
      - id: pay
        pipeline: book
        strict: true
        on_failure: help.person
        advance_when: [{when: pipeline.ok, judge: expr, to: trip.done}]
      - {id: done, terminal: true, outcome: booked, say_verbatim: "Booked as {{ slots.reference }}."}
  help:
    checkpoints:
      - {id: faq, entity: guest}
      - {id: person, handover: true, terminal: true, outcome: transferred}

mcps:
  port: {url: "${PORT_MCP}", auth: true, tool_tags: [tides, weather, tides], headers: {X-Key: "{{ env.TOKEN }}"}}
  maps: {url: "http://127.0.0.1:9/mcp", tool_tags: [roads], tool_tag_transport: {type: query_param, param_name: tag}}
  local: {command: ./ferry-tools --stdio}

tools:
  - {id: list_sailings, url: "{{ env.API }}/sailings", store_response_as: sailings, body: {}}
  - <<: *api
    id: hold
    url: "{{ env.API }}/holds"
    body: {sailing: "{{ slots.sailing }}", seats: 2, price: 40.0, phone: +4477, day: 2030-01-08, extras: [{}, [], null]}
    store_response_as: hold
    ttl_seconds: 600
    on_expire: lapse
    compensate: release
  - <<: *api
    id: release
    method: DELETE
    url: "{{ env.API }}/holds/{{ results.hold.data.id }}"
    idempotent: true
  - <<: *api
    id: charge
    url: "{{ env.API }}/charges"
    body: {_template: '{"rate": {{ slots.rate }}}'}
    when: slots.rate > 0
    run_once: true
    timeout: 2.5
    slot_updates: {reference: booking.ref}
  - {id: renew, method: POST, url: "{{ env.API }}/token", env_updates: {TOKEN: access_token}}
  - {id: notify, type: python, name: send_sms, task_queue: sms, args: {reference: {required: true}}}
  - {id: weather, type: mcp, server: port, description: The forecast, args: {day: {type: str}}}
  - {id: tides, type: mcp, server: "https://user:pass@tides.example/s/key/mcp?k=v", headers: {X-Key: "{{ env.TOKEN }}"}}

pipelines:
  - id: book
    steps:
      - tool: hold
        on: {ok: Continue, http_409: trip.choose, failed: {retry: 2, on_exhaust: help.person}}
      - {tool: charge, on: {unknown: help.person}}
  - {id: tell, steps: [{tool: notify}]}
handlers:
  - {id: lapse, on: timer.hold_expired, pipeline: tell}
  - {id: paid, on: webhook.paid, pipeline: tell}
interrupts:
  - {id: question, when: The caller asks something else, to: help.faq, resume: true}
  - {id: dropped, when: The line drops, to: help.person, judge: event}
middleware: {refresh_with: renew, then: replay}
policies:
  silence: {prompts: ["Hello?"], then: help.person}
  idle_timeout: 60
  filler: Let me see.
  hold_line: Still checking.
dispatch:
  - {intent: wants a person, to: help.person}
