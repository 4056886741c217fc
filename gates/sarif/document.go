package sarif

type document struct {
	Schema  string `json:"$schema,omitempty"`
	Version string `json:"version"`
	Runs    []run  `json:"runs"`
}

type run struct {
	Tool struct {
		Driver struct {
			Name  string `json:"name"`
			Rules []rule `json:"rules,omitempty"`
		} `json:"driver"`
	} `json:"tool"`
	Invocations []invocation `json:"invocations,omitempty"`
	Results     []result     `json:"results"`
}

type invocation struct {
	ExecutionSuccessful bool           `json:"executionSuccessful"`
	Notifications       []notification `json:"toolExecutionNotifications,omitempty"`
}

type notification struct {
	Level   string  `json:"level"`
	Message message `json:"message"`
}

type rule struct {
	ID                   string  `json:"id"`
	ShortDescription     message `json:"shortDescription,omitzero"`
	Help                 message `json:"help,omitzero"`
	HelpURI              string  `json:"helpUri,omitempty"`
	DefaultConfiguration struct {
		Level string `json:"level"`
	} `json:"defaultConfiguration,omitzero"`
}

type message struct {
	Text string `json:"text"`
}

type result struct {
	RuleID        string        `json:"ruleId"`
	RuleIndex     *int          `json:"ruleIndex,omitempty"`
	Kind          string        `json:"kind,omitempty"`
	Level         string        `json:"level"`
	Message       message       `json:"message"`
	Locations     []location    `json:"locations,omitempty"`
	BaselineState string        `json:"baselineState,omitempty"`
	Suppressions  []suppression `json:"suppressions,omitempty"`
}

type suppression struct {
	Status string `json:"status"`
}

type location struct {
	PhysicalLocation struct {
		ArtifactLocation struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region struct {
			StartLine int `json:"startLine"`
		} `json:"region,omitzero"`
	} `json:"physicalLocation"`
}
