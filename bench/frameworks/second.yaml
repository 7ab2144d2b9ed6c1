# A second call, in another trade, which offstage was not tuned to. The format is that of
# internal/cli/bench/paced/restaurant.yaml.

persona: &persona >-
  You answer the phone for Marsh Lane Garage, which services and repairs cars. You are plain-spoken and friendly, and you
  never guess at a price. The workshop is open from eight until six on weekdays, and until one on Saturdays.
  A courtesy car is free for any job that takes over two hours. Parts and labour are guaranteed for a year.
  Customers may leave their keys in the box by the door outside those hours.

journeys:
  service:
    checkpoints:
      - id: job
        say_verbatim: &greeting Marsh Lane Garage. What can we do for you?
        goal: &job Find out what work the car needs.
        slots:
          job: {type: enum, values: [service, brakes, tyres, other], required: true, description: &job_is The kind of work.}
        advance_when:
          - {when: &described The caller has said what the car needs., to: service.car}

      - id: car
        say_verbatim: We can look at the {{ slots.job }}. What make is the car, and which day suits you? # fixed
        goal: &car Learn the make of the car, and the day that suits.
        slots:
          make: {required: true, description: &make_is The car's make.}
          weekday: {required: true, description: &weekday_is The day of the week on which they can bring it in.}
        advance_when:
          - {when: &chosen The caller has given the make and a day., to: service.check}

      - id: check
        pipeline: check
        on_failure: service.desk
        advance_when:
          - {when: pipeline.ok, judge: expr, to: service.quote}

      - id: quote
        say_verbatim: That comes to {{ results.price.data.pounds }} pounds, and there is a bay at {{ results.bay.data.starts }}. Shall I book it and order the parts? # fixed
        goal: &quote Give the price and the time, and ask whether to book and order the parts.
        guidance: The price is {{ results.price.data.pounds }} pounds. The bay is free at {{ results.bay.data.starts }}.
        advance_when:
          - {when: &accepted The caller wants the work booked., to: service.order}
          - {when: The caller wants another day., to: service.car}

      - id: order
        pipeline: order
        on_failure: service.desk
        advance_when:
          - {when: pipeline.ok, judge: expr, to: service.done}

      - id: done
        say_verbatim: It's in the diary as job {{ results.visit.data.number }}. Is there anything else? # fixed
        goal: &done Give the job's number, and ask whether there is anything else.
        guidance: The job's number is {{ results.visit.data.number }}.
        advance_when:
          - {when: The caller needs nothing else., to: service.bye}

      - {id: bye, terminal: true, outcome: done, say_verbatim: Thanks for calling. Goodbye.}
      - {id: desk, terminal: true, outcome: handover, handover: true, say_verbatim: Let me get someone from the workshop.}

interrupts:
  - {id: goodbye, when: The caller wants to end the call., to: service.bye}
  - {id: person, when: The caller asks for a mechanic., to: service.desk}

pipelines:
  - {id: check, steps: [{tool: find_price}, {tool: find_bay}]}
  - {id: order, steps: [{tool: book_bay}, {tool: order_parts}]}

tools:
  - {id: find_price, url: "{{ env.API }}/prices?make={{ slots.make }}&job={{ slots.job }}", store_response_as: price}
  - {id: find_bay, url: "{{ env.API }}/bays?day={{ slots.weekday }}&hours={{ results.price.data.hours }}", store_response_as: bay}
  - {id: book_bay, method: POST, url: "{{ env.API }}/visits", body: {bay: "{{ results.bay.data.id }}"}, store_response_as: visit}
  - {id: order_parts, method: POST, url: "{{ env.API }}/orders", body: {visit: "{{ results.visit.data.number }}"}, run_once: true}

x-script:
  name: garage
  persona: *persona
  greeting: *greeting
  last_task: *done
  turns:
    - kind: A slot is filled and the call moves
      caller: Hi, my brakes have been squeaking since last week.
      clear_at: squeaking
      values: [{name: job, value: brakes, at: brakes}]
      step:
        task: *job
        to: service.car
        function: note_job
        when: *described
        parameters: [{name: job, type: string, description: *job_is}]
      reply: We can look at the brakes. What make is the car, and which day suits you?
      given: the make of the car

    - kind: A question; nothing moves
      caller: Would I be able to borrow a car?
      clear_at: borrow a car
      reply: Yes, a courtesy car is free if the job takes over two hours. What make is yours?
      given: courtesy car

    - kind: Two look-ups
      caller: It's a Skoda, and I could bring it in on Thursday.
      clear_at: Thursday
      values:
        - {name: make, value: Skoda, at: Skoda}
        - {name: weekday, value: Thursday, at: Thursday}
      step:
        task: *car
        to: service.check
        function: get_quote
        when: *chosen
        parameters:
          - {name: make, type: string, description: *make_is}
          - {name: weekday, type: string, description: *weekday_is}
        requests:
          - {method: GET, path: "/prices?make=Skoda&job=brakes", answer: {pounds: 185, hours: 3}}
          - {method: GET, path: "/bays?day=Thursday&hours=3", answer: {id: b2, starts: half past nine}}
      reply: That comes to 185 pounds, and there is a bay at half past nine. Shall I book it and order the parts?
      given: half past nine

    - kind: Consent in a sentence, two writes
      caller: Well, it needs doing, so please book it.
      clear_at: book it
      step:
        task: *quote
        to: service.order
        function: book_visit
        when: *accepted
        requests:
          - {method: POST, path: /visits, answer: {number: K42}}
          - {method: POST, path: /orders, answer: {id: o9}}
      reply: It's in the diary as job K42. Is there anything else?
      given: K42
