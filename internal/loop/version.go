package loop

// RulesVersion names the rules under which a history was made. Raise it whenever Step, plan.Machine
// or the order of a workflow's commands changes, as older histories then no longer replay.
const RulesVersion = 2
