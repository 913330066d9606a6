name: stunt
question: Does the program cope with this?
print_tables: [cells]
parameters:
  - {name: file, type: path, positional: true, opens: [text], help: A file or folder to echo.}
  - name: act
    type: choice
    choices: [behave, fail_check, refuse, throw, crash, bad_row, flood, wait, hang]
    default: behave
  - {name: count, type: integer, default: 3, minimum: -5, maximum: 1e12}
  - {name: rate, type: number}
  - {name: limit, type: size}
  - {name: sizes, type: integer, list: true}
  - {name: override, type: text, list: true}
  - {name: note, type: text}
  - {name: switch, type: choice, choices: [on, off]}
  - {name: tidy, type: flag, default: true}
  - {name: out, type: path, output: true, folder: true}
