// Package event defines an event's record, and the fields that an organizer can set.
package event

import (
	"time"

	"sticker-bot/internal/job"
)

// Event is the stored record to which jobs, allowances, admissions and spending belong.
type Event struct {
	ID        job.EventID
	CreatedAt time.Time
	IsActive  bool // exactly one event is active; it receives new photos
	IsPaused  bool
	IsEconomy bool // one sheet a pack, and no regeneration
	// AdmissionEpoch is incremented to make every admitted guest enter the code again.
	AdmissionEpoch int
	Settings
}

// Settings are the values that an organizer sets. They are stored as JSON, so the tags must not change.
type Settings struct {
	Name          string    `json:"name"`
	Code          string    `json:"code"` // empty admits anyone
	EndsAt        time.Time `json:"ends_at,omitzero"`
	Timezone      string    `json:"timezone,omitzero"` // an IANA name or an offset such as UTC+3; empty is the server's zone
	MaxPacks      int       `json:"max_packs"`
	PacksPerGuest int       `json:"packs_per_guest"`
	Budget        job.Money `json:"budget,omitzero"` // 0 selects the default; see ResolveBudget

	Styles      []Style                  `json:"styles"` // one to four; the first is preselected
	CustomPoses []Pose                   `json:"poses,omitzero"`
	Captions    map[job.PoseIndex]string `json:"captions,omitzero"`
	Logo        LogoID                   `json:"logo,omitzero"`
	Color       Color                    `json:"color,omitzero"`
	PackTitle   string                   `json:"pack_title,omitzero"` // a template with {name} and {event}; empty is the default

	Languages []string `json:"languages"` // one or two codes; the first is for guests whose language has no catalog
	Organizer string   `json:"organizer,omitzero"`
	Wall      WallMode `json:"wall"`
}

// LogoID names a logo in the store. It is empty for no logo.
type LogoID string

// WallMode controls whether guests can show their packs on the big screen.
type WallMode string

const (
	WallOff     WallMode = "off"
	WallOn      WallMode = "on"
	WallApprove WallMode = "approve" // every pack waits for an admin
)

const (
	DefaultName = "Sticker booth"

	minDefaultBudget     = job.Money(5e6)
	defaultSheetsPerPack = 3
)

// NewSettings returns the default settings for an event called name, with a new random code.
func NewSettings(name string) Settings {
	return Settings{
		Name: name, Code: GenerateCode(CodeLength), MaxPacks: 1000, PacksPerGuest: 2,
		Styles: []Style{DefaultStyle}, Languages: []string{"en"}, Wall: WallOff,
	}
}

// IsPublic reports whether guests need no code.
func (s Settings) IsPublic() bool { return s.Code == "" }

// HasEnded reports whether now is at or after EndsAt.
func (s Settings) HasEnded(now time.Time) bool { return !s.EndsAt.IsZero() && !now.Before(s.EndsAt) }

// ResolveBudget returns Budget if it is set. The default is three sheets at maxSheetPrice for each
// of MaxPacks, and at least $5.
func (s Settings) ResolveBudget(maxSheetPrice job.Money) job.Money {
	if s.Budget > 0 {
		return s.Budget
	}
	return max(defaultSheetsPerPack*maxSheetPrice*job.Money(s.MaxPacks), minDefaultBudget)
}
