name: form-from-row
description: Fill in the form in a window, by the labels of its fields, and submit it.
capabilities: [desktop.computer, desktop.fill_form, desktop.wait_for]
permission_level: L2
inputs:
  - {name: window, description: "The form's app, or a part of its title"}
  - {name: fields, type: fields, description: Each label with its value}
  - {name: submit, default: Submit, description: The label of the button}
  - {name: confirmation, required: false, description: A text that shows once it has been taken}
workflow:
  - step: Bring the form forward
    capability: desktop.computer
    with: {action: focus, window: "{{window}}"}
  - step: Fill it in
    capability: desktop.fill_form
    with: {fields: "{{fields}}"}
  - step: Submit it
    capability: desktop.computer
    with: {action: left_click, label: "{{submit}}"}
  - step: Wait for the answer
    capability: desktop.wait_for
    with: {text: "{{confirmation}}", settled: true}
