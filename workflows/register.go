package workflows

// Registry is a worker or a replayer.
type Registry interface{ RegisterWorkflow(workflow any) }

// Register adds every workflow.
func Register(registry Registry) {
	registry.RegisterWorkflow(Run)
	registry.RegisterWorkflow(Eval)
	registry.RegisterWorkflow(Plan)
	registry.RegisterWorkflow(Upgrade)
}
