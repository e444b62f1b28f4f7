package pipeline

import (
	"strings"
	"testing"

	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
)

func TestPromptsNameGridPosesAndBackground(t *testing.T) {
	settings := event.NewSettings("Party")
	getAction := func(index job.PoseIndex) string { return settings.GetPose(index).Action }
	keyed := BuildSheetPrompt(settings, "#FF00FF")
	transparent := sheetPrompt{GridSize: 3, Poses: []event.Pose{settings.GetPose(17)}, Style: "soft {{watercolor}} with gold"}.String()
	for _, test := range []struct {
		prompt, substring string
		isExpected        bool
	}{
		{keyed, "4x4", true}, {keyed, "#FF00FF", true}, {keyed, getAction(15), true}, {keyed, event.DefaultStyle.Description(), true},
		{keyed, "transparen", false}, {keyed, getAction(16), false},
		{transparent, "3x3", true}, {transparent, "transparent", true}, {transparent, getAction(17), true}, {transparent, getAction(0), false},
		{transparent, "soft {{watercolor}} with gold", true},
		{BuildReviewPrompt(9), "from 1 to 9", true},
	} {
		if strings.Contains(test.prompt, test.substring) != test.isExpected {
			t.Errorf("contains %q: expected %v in\n%s", test.substring, test.isExpected, test.prompt)
		}
	}
}
