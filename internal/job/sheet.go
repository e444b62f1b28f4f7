package job

// Layout is how a pack is generated. Its value is the number of sheets.
type Layout int

const (
	LayoutAuto Layout = 0 // not chosen yet
	OneSheet   Layout = 1 // 4x4
	TwoSheets  Layout = 2 // 3x3 each
)

// GridSize returns the number of rows, and of columns, of each sheet.
func (l Layout) GridSize() int {
	if l == TwoSheets {
		return 3
	}
	return 4
}

// PoseIndex identifies a pose; see event.Pose. It is stored.
type PoseIndex int

// ReviewOutcome is the result of the vision model's review of a sheet or a pack.
type ReviewOutcome string

const (
	ReviewSkipped ReviewOutcome = "" // turned off, or the review request failed
	ReviewPassed  ReviewOutcome = "passed"
	ReviewFailed  ReviewOutcome = "failed" // the stickers do not look like the guest
)

// Sheet is one paid image: first the provider's bytes, then the stickers cut from them.
type Sheet struct {
	Number         int // from 1, in request order
	Route          Route
	Style          string
	Poses          []PoseIndex // the pose requested for each cell
	ReplacesNumber int         // the sheet that this one regenerates, or 0

	IsCut    bool
	Stickers []Sticker
	Review   ReviewOutcome
}

// Sticker is one 512 px sticker.
type Sticker struct {
	Pose  PoseIndex
	Emoji []string // set in a Pack only
	WebP  []byte
}

// Pack is a job's finished stickers in display order, with captions and the event's logo.
type Pack []Sticker

// ListImages returns each sticker's WebP bytes.
func (p Pack) ListImages() [][]byte {
	images := make([][]byte, len(p))
	for i, sticker := range p {
		images[i] = sticker.WebP
	}
	return images
}
