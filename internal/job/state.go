package job

import "slices"

// State is the stored step of a job, from which it continues after a restart.
type State string

const (
	Received  State = "received"  // the channel still holds the photo
	Queued    State = "queued"    // the photo is on disk; sheets are awaited, generated and cut
	Ready     State = "ready"     // the pack is on disk and being delivered
	Unclaimed State = "unclaimed" // a booth pack that is printed and has no guest yet
	Delivered State = "delivered"
	Expired   State = "expired" // printed and never claimed
	Failed    State = "failed"
	Canceled  State = "cancelled" // deleted before delivery
)

// ListNextStates returns the states that may follow s. A job whose files were lost returns to
// Received, and a delivered pack that is claimed in another channel returns to Ready.
func (s State) ListNextStates() []State {
	switch s {
	case Received:
		return []State{Queued, Failed, Canceled}
	case Queued:
		return []State{Ready, Received, Failed, Canceled}
	case Ready:
		return []State{Delivered, Unclaimed, Received, Failed, Canceled}
	case Unclaimed:
		return []State{Ready, Expired}
	case Delivered:
		return []State{Ready}
	case Failed:
		return []State{Received, Queued, Ready}
	default:
		return nil
	}
}

// CanTransitionTo reports whether next is s or may follow it.
func (s State) CanTransitionTo(next State) bool {
	return s == next || slices.Contains(s.ListNextStates(), next)
}

// IsActive reports whether the pipeline is still working toward delivery.
func (s State) IsActive() bool { return s == Received || s == Queued || s == Ready }

// IsPack reports whether a pack was made: delivered, or printed at the booth.
func (s State) IsPack() bool { return s == Delivered || s == Unclaimed || s == Expired }
