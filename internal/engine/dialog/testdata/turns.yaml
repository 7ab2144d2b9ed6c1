# Turns on which to score a Director, each with its right verdict (model-labelled). It is Monday, 7 January 2030.
# A scene plays `before` to reach the checkpoint `at`, and each of its turns starts from there.
# Tune a prompt on other turns than these.

- file: booking/booking.yaml
  at: booking.details
  turns:
    - &table {text: "A table for two, tomorrow at six in the evening.", verdict: {slots: {party: 2, date: "2030-01-08", time: "18:00"}, advance: booking.hold}}
    - {text: "Four of us on January 12th at 8:30 pm, please.", verdict: {slots: {party: 4, date: "2030-01-12", time: "20:30"}, advance: booking.hold}}
    - {text: "Five people, no, sorry, six.", verdict: {slots: {party: 6}}}
    - {text: "There will be three of us.", verdict: {slots: {party: 3}}}
    - {text: "Do you have anything tomorrow?", verdict: {slots: {date: "2030-01-08"}}}
    - {text: "Hello, I'd like to book a table."}
    - {text: "Is there parking nearby?"}
    - {text: "Can I speak to a person?", verdict: {interrupt: person}}
    - {text: "Never mind, I don't want a table after all.", verdict: {interrupt: goodbye}}

- file: booking/booking.yaml
  before: [*table]
  at: booking.consent
  turns:
    - {text: "Yes, please go ahead.", verdict: {advance: booking.pay}}
    - {text: "Sure, that's fine.", verdict: {advance: booking.pay}}
    - {text: "Is the deposit refundable?"}
    - {text: "Hold on, I need to ask my wife first."}
    - {text: "Actually, could we come on another day?", verdict: {advance: booking.change}}
    - {text: "No, forget it. I don't want the table.", verdict: {interrupt: goodbye}}
    - {text: "I'd rather talk to a member of staff.", verdict: {interrupt: person}}

- file: utility/utility.yaml
  at: caller.ask
  turns:
    - &identity {text: "May 1st 1980, and 60614.", verdict: {slots: {birth_date: "1980-05-01", postcode: "60614"}, advance: caller.check}}
    - {text: "My postcode is 60657.", verdict: {slots: {postcode: "60657"}}}
    - {text: "Why do you need that?"}

- file: utility/utility.yaml
  before: [*identity]
  at: caller.menu
  turns:
    - {text: "How much do I owe?", verdict: {advance: bill.read}}
    - &pay {text: "I'd like to pay my bill.", verdict: {advance: bill.open}}
    - {text: "Quiero pagar mi factura.", verdict: {advance: bill.open}}
    - {text: "The power is out in my whole street.", verdict: {advance: outage.look}}
    - {text: "I need a technician to come out.", verdict: {advance: visit.when}}
    - {text: "Can someone come tomorrow afternoon?", verdict: {slots: {day: "2030-01-08", part_of_day: afternoon}, advance: visit.search}}
    - {text: "Get me a human, please.", verdict: {interrupt: person}}

- file: utility/utility.yaml
  before: [*identity, *pay]
  at: bill.amount
  turns:
    - &amount {text: "Fifty dollars.", verdict: {slots: {amount: 50}, advance: bill.consent}}
    - {text: "Thirty. No, make it 45.", verdict: {slots: {amount: 45}, advance: bill.consent}}
    - {text: "Is there a fee for paying by phone?"}
    - {text: "On second thoughts I won't pay today. I have another question.", verdict: {advance: caller.menu}}

- file: utility/utility.yaml
  before: [*identity, *pay, *amount]
  at: bill.consent
  turns:
    - {text: "Yes, charge it.", verdict: {advance: bill.charge}}
    - {text: "Sí, adelante.", verdict: {advance: bill.charge}}
    - {text: "No, don't charge that.", verdict: {advance: bill.amount}}
    - {text: "Wait, that's the wrong amount.", verdict: {advance: bill.amount}}
    - {text: "Which card did you say?"}

- file: functions/repairs.yaml
  at: repair.ask
  turns:
    - {text: "I have a flat tyre, and my postcode is 10115.", verdict: {slots: {fault: flat, postcode: "10115"}, advance: repair.order}}
    - {text: "It's the chain. No, sorry, the brakes. Postcode 20095.", verdict: {slots: {fault: brakes, postcode: "20095"}, advance: repair.order}}
    - {text: "My chain has snapped.", verdict: {slots: {fault: chain}}}
    - {text: "You can collect it from 80331.", verdict: {slots: {postcode: "80331"}}}
    - {text: "What time do you close?"}
