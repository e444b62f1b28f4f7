package event

import (
	"slices"

	"sticker-bot/internal/job"
)

// MaxCustomPoses is the number of poses that an organizer can add.
const MaxCustomPoses = 4

// Pose is what one sticker shows.
type Pose struct {
	// Emoji are the emoji for which Telegram suggests the sticker. The first names the pose.
	Emoji []string `json:"emoji"`
	// Action is the pose's text in the prompt. Props touch the body, so that they are cut with it.
	Action string `json:"action"`
}

// builtInPoses is ordered by frequency in public packs. A job.PoseIndex below len(builtInPoses)
// indexes it, and a higher one indexes CustomPoses. Indexes are stored, so the length is fixed.
var builtInPoses = [...]Pose{
	{[]string{"😂", "🤣"}, "laughing hard, eyes squeezed shut, a tear of joy on each cheek"},
	{[]string{"😘"}, "blowing a kiss from an open palm, a small red heart resting on the fingertips"},
	{[]string{"👍"}, "a big thumb up in front of the chest, with a confident grin"},
	{[]string{"😱", "😨"}, "in shock, both palms on the cheeks, eyes and mouth wide open"},
	{[]string{"👋"}, "waving hello with one hand beside the head, smiling warmly"},
	{[]string{"😭", "😢"}, "bawling, mouth wide, streams of tears running down the face"},
	{[]string{"😡", "😠"}, "fuming, brows down, cheeks red, both fists clenched at the chest"},
	{[]string{"🥳", "🎉"}, "celebrating in a striped party hat, blowing a party horn"},
	{[]string{"😎"}, "wearing black sunglasses, arms folded, with a cool half smile"},
	{[]string{"🤔"}, "thinking, one hand on the chin, one eyebrow raised, looking up"},
	{[]string{"😍", "🥰"}, "smitten, red hearts for eyes, hands clasped under the chin"},
	{[]string{"❤️"}, "hugging a big red heart to the chest, eyes closed in bliss"},
	{[]string{"🥂"}, "raising a sparkling glass in a toast, held close to the shoulder"},
	{[]string{"🤦"}, "one palm on the forehead in despair, the face still visible"},
	{[]string{"🤷"}, "shrugging, palms up beside the shoulders, lips pressed together"},
	{[]string{"😴"}, "asleep, one cheek on a small pillow held in both hands"},
	{[]string{"😉", "😏"}, "winking with a sly smile, one finger pointing at the viewer"},
	{[]string{"🥺", "🙏"}, "pleading with big shining eyes, palms pressed together"},
}

// ListPoseIndexes returns the 18 poses of a pack in request order. Custom poses replace the least
// common built-in ones, and are among the first 16, so that a 4x4 sheet has them too.
func (s Settings) ListPoseIndexes() []job.PoseIndex {
	const singleSheetCellCount = 16
	indexes := make([]job.PoseIndex, len(builtInPoses))
	for i := range indexes {
		indexes[i] = job.PoseIndex(i)
	}
	for i := range s.CustomPoses {
		indexes = slices.Insert(indexes, singleSheetCellCount-len(s.CustomPoses)+i, job.PoseIndex(len(builtInPoses)+i))
	}
	return indexes[:len(builtInPoses)]
}

// GetPose returns the pose at index. For a custom pose that has since been removed, it returns a generic one.
func (s Settings) GetPose(index job.PoseIndex) Pose {
	if poses := slices.Concat(builtInPoses[:], s.CustomPoses); int(index) < len(poses) {
		return Pose{Emoji: poses[index].Emoji, Action: replaceLayerWord(poses[index].Action)}
	}
	return Pose{Emoji: []string{"🙂"}, Action: "smiling"}
}
