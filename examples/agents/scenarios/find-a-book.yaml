name: A guest finds a book, and cannot reach a member's account
file: ../agents.yaml
tools:
  shelves/find_book: [{json: {title: Middlemarch, shelf: F-ELI, copies_in: 2}}]
model:
  desk:
    - {call: catalogue, message: "Is Middlemarch in?"}
    - {echo: true}
    - {call: balance, message: "What do I owe?"}
    - {echo: true}
  catalogue:
    - {call: find_book, args: {title: Middlemarch}}
    - {say: Two copies are on shelf F-ELI.}
inputs:
  - {kind: utterance, text: "Do you have Middlemarch?"}
  - {kind: utterance, text: "And what do I owe?"}
expect:
  path: [desk, desk/catalogue, desk]
  calls: [{tool: find_book, args: {title: Middlemarch}}]
  approvals: []
  say: [Two copies are on shelf F-ELI., "Unknown tool: balance"]
