package record

import (
	"path/filepath"
	"strconv"
	"time"

	"github.com/dualring/dualring/internal/loop"
)

// FleetQueue is the task queue that workers share unless they are told another.
const FleetQueue = "dualring"

// Order is all that a starter may ask of a fleet. Agents, keys and the sandbox are each worker's own.
type Order struct {
	FormatVersion int       `json:"format_version"`
	ID            string    `json:"id"`
	Started       time.Time `json:"started"`
	Queue         string    `json:"queue"`
	Cluster       string    `json:"cluster"`
	// Repo is a git URL, and Base a ref there until a worker has made it a commit.
	Repo      string `json:"repo"`
	Base      string `json:"base"`
	Task      string `json:"task"`
	Blueprint string `json:"blueprint,omitempty"`
	// Holdout names a folder that the workers have, as held-out tests never travel.
	Holdout string    `json:"holdout,omitempty"`
	Quick   bool      `json:"quick,omitempty"`
	Caps    loop.Caps `json:"caps,omitzero"`
	Demand  Demand    `json:"demand"`
}

// Spec is the order as a run on a machine that only looks at it.
func (o Order) Spec(uid string) Spec {
	return Spec{ID: o.ID, UID: uid, Started: o.Started, Repo: o.Repo, Base: o.Base, Task: o.Task, Demand: o.Demand, Cluster: o.Cluster, Fleet: &o}
}

const orderFile = "order.json"

// SaveOrder keeps the order among the files that go to the remote.
func (r *Run) SaveOrder(order Order) error {
	order.FormatVersion = FormatVersion
	return WriteJSON(r.path(orderFile), order)
}

// ReadOrder reads the order from a folder that came from a remote.
func ReadOrder(dir string) (Order, error) {
	var order Order
	err := readVersioned(filepath.Join(dir, orderFile), &order, &order.FormatVersion, FormatVersion)
	return order, err
}

// Travelling names what goes to the remote of a run's folder. Settings, gates' logs and held-out tests stay.
var Travelling = []string{orderFile, checkpointFile, journalFile, "blueprints", "judgments", "calls", "deliveries"}

// DeliveryPath is where the result of a delivery is kept.
func (r *Run) DeliveryPath(seq int) string { return r.path("deliveries", strconv.Itoa(seq)+".json") }
