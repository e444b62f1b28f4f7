package event

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/forPelevin/gomoji"
	"github.com/rivo/uniseg"

	"sticker-bot/internal/job"
	"sticker-bot/locales"
)

const (
	// MaxCaptionLength is the number of user-perceived characters in a caption.
	MaxCaptionLength = 30

	maxPoseLength = 200
)

// splitEmojiLine returns the emoji at the start of line, or else at its end, and the rest of line.
// Only emoji in Unicode's list count, because Telegram rejects a set with any other symbol.
func splitEmojiLine(line string, lineNumber int) (emoji, text string, err *ValueError) {
	var clusters []string
	for graphemes := uniseg.NewGraphemes(line); graphemes.Next(); {
		clusters = append(clusters, graphemes.Str())
	}
	switch first, last := clusters[0], clusters[len(clusters)-1]; {
	case isEmoji(first):
		emoji, text = first, strings.TrimLeft(strings.TrimPrefix(line, first), " :=-–—")
	case isEmoji(last):
		emoji, text = last, strings.Trim(strings.TrimSuffix(line, last), " :=-–—")
	}
	if text == "" {
		return "", "", newValueError("event.error.emoji_line", locales.Int("line", lineNumber))
	}
	return emoji, text, nil
}

// splitEmojiItems is splitLines that also splits a line before an emoji that follows punctuation
// and precedes more text, as in "🥂 Cheers! 👋 Hi".
func splitEmojiItems(text string) (items []string) {
	for _, line := range splitLines(text) {
		start := 0
		for graphemes := uniseg.NewGraphemes(line); graphemes.Next(); {
			from, to := graphemes.Positions()
			item := strings.TrimSpace(line[start:from])
			firstCluster, _, _, _ := uniseg.FirstGraphemeClusterInString(item, -1)
			if strings.TrimRight(item, ",;.!?") != item && isEmoji(firstCluster) && isEmoji(graphemes.Str()) && strings.ContainsFunc(line[to:], unicode.IsLetter) {
				items, start = append(items, strings.TrimRight(item, ",; ")), from
			}
		}
		items = append(items, line[start:])
	}
	return items
}

func isEmoji(cluster string) bool {
	_, err := gomoji.GetInfo(cluster)
	return err == nil
}

// isSameEmoji compares emoji without their variation selectors and skin tones.
func isSameEmoji(a, b string) bool {
	removeModifier := func(r rune) rune {
		if unicode.Is(unicode.Variation_Selector, r) || r >= '🏻' && r <= '🏿' {
			return -1
		}
		return r
	}
	return strings.Map(removeModifier, a) == strings.Map(removeModifier, b)
}

func (p Pose) hasEmoji(emoji string) bool {
	return slices.ContainsFunc(p.Emoji, func(candidate string) bool { return isSameEmoji(candidate, emoji) })
}

func parsePoses(text string) ([]Pose, *ValueError) {
	lines := splitEmojiItems(text)
	if len(lines) > MaxCustomPoses {
		return nil, newValueError("event.error.too_many", locales.Int("max", MaxCustomPoses))
	}
	var poses []Pose
	for i, line := range lines {
		emoji, action, err := splitEmojiLine(line, i+1)
		switch {
		case err != nil:
			return nil, err
		case !strings.ContainsFunc(action, unicode.IsLetter):
			return nil, newValueError("event.error.emoji_line", locales.Int("line", i+1))
		case utf8.RuneCountInString(action) > maxPoseLength:
			return nil, newValueError("event.error.line_too_long", locales.Int("line", i+1), locales.Int("max", maxPoseLength))
		case slices.ContainsFunc(poses, func(pose Pose) bool { return pose.hasEmoji(emoji) }):
			return nil, newValueError("event.error.duplicate_emoji", locales.Int("line", i+1))
		}
		poses = append(poses, Pose{Emoji: []string{emoji}, Action: action})
	}
	return poses, nil
}

func formatPoses(settings Settings) string {
	var lines []string
	for _, pose := range settings.CustomPoses {
		lines = append(lines, pose.Emoji[0]+" "+pose.Action)
	}
	return strings.Join(lines, "\n")
}

// replaceCustomPoses stores poses. A custom pose's caption moves to the new pose with the same
// emoji, or is deleted with its pose.
func (s *Settings) replaceCustomPoses(poses []Pose) {
	var captions map[job.PoseIndex]string
	for index, caption := range s.Captions {
		if int(index) >= len(builtInPoses) {
			emoji := s.GetPose(index).Emoji[0]
			customIndex := slices.IndexFunc(poses, func(pose Pose) bool { return pose.hasEmoji(emoji) })
			if customIndex < 0 {
				continue
			}
			index = job.PoseIndex(len(builtInPoses) + customIndex)
		}
		if captions == nil {
			captions = map[job.PoseIndex]string{}
		}
		captions[index] = caption
	}
	s.CustomPoses, s.Captions = poses, captions
}

// ListPoseEmoji returns the first emoji of each pose of a pack. Captions name poses by them.
func (s Settings) ListPoseEmoji() []string {
	var emoji []string
	for _, index := range s.ListPoseIndexes() {
		emoji = append(emoji, s.GetPose(index).Emoji[0])
	}
	return emoji
}

// findPose returns the pose of a pack that has emoji. A custom pose takes precedence.
func (s Settings) findPose(emoji string) (index job.PoseIndex, isFound bool) {
	for _, index := range slices.Backward(slices.Sorted(slices.Values(s.ListPoseIndexes()))) {
		if s.GetPose(index).hasEmoji(emoji) {
			return index, true
		}
	}
	return 0, false
}

func (s Settings) parseCaptions(text string) (map[job.PoseIndex]string, *ValueError) {
	captions := map[job.PoseIndex]string{}
	for i, line := range splitEmojiItems(text) {
		lineArg := locales.Int("line", i+1)
		emoji, caption, err := splitEmojiLine(line, i+1)
		if err != nil {
			return nil, err
		}
		index, isFound := s.findPose(emoji)
		switch {
		case !isFound:
			return nil, newValueError("event.error.unknown_pose", lineArg, locales.String("emoji", strings.Join(s.ListPoseEmoji(), " ")))
		case captions[index] != "":
			return nil, newValueError("event.error.duplicate_emoji", lineArg)
		case uniseg.GraphemeClusterCount(caption) > MaxCaptionLength:
			return nil, newValueError("event.error.line_too_long", lineArg, locales.Int("max", MaxCaptionLength))
		}
		captions[index] = caption
	}
	return captions, nil
}

func formatCaptions(settings Settings) string {
	var lines []string
	for _, index := range settings.ListPoseIndexes() {
		if caption := settings.Captions[index]; caption != "" {
			lines = append(lines, settings.GetPose(index).Emoji[0]+" "+caption)
		}
	}
	return strings.Join(lines, "\n")
}
