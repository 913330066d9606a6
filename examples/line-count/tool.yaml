interface: 1
name: count
title: Line count
question: How long are the lines of this text?
drop_hint: Drop a text file here.
print_tables: [lengths]
parameters:
  - {name: file, type: path, positional: true, required: true, opens: [text], help: A text file.}
  - {name: skip_blank, type: flag, help: Leave out blank lines.}
examples:
  - title: Count this manifest
    parameters: {file: "${plugin}/tool.yaml"}
