name: card
description: Write a card for one person.
capabilities: [file.write]
permission_level: L2
inputs:
  - {name: city, type: text, default: Graz}
workflow:
  - step: Write the card
    capability: file.write
    with: {path: "{{name}}.txt", content: "{{name}} lives in {{city}}"}
