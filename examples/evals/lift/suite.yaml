# The fixtures load without this file too. It only names the scripted agent and judge.
kind: lift
fixtures: .
agents: [writer]
judges: [judge]
scripted:
  writer: [./agent.sh]
  judge: [../judge.sh, ./judge.rules]
