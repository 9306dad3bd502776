name: page-to-note
description: Save a web page as a Markdown note.
capabilities: [web.extract, file.write]
permission_level: L2
inputs:
  - {name: url, description: The page}
  - {name: note, description: The file to make}
  - {name: part, type: integer, default: 1, description: Which part of a long page}
workflow:
  - step: Read the page
    capability: web.extract
    with: {url: "{{url}}", page: "{{part}}"}
    as: page
  - step: Write the note
    capability: file.write
    with:
      path: "{{note}}"
      content: |
        # {{page.title}}

        Source: {{page.url}} (part {{page.page}} of {{page.pages}})

        {{page}}
