package typeset

import (
	"slices"

	"github.com/go-text/typesetting/bidi"
	"github.com/go-text/typesetting/di"
	"github.com/go-text/typesetting/shaping"
)

// resolveLevels returns the Unicode bidirectional embedding level of each character, and the paragraph's direction,
// which is that of its first strongly directional character.
func resolveLevels(characters []rune) (levels []bidi.Level, direction di.Direction) {
	var resolver bidi.Paragraph
	runs := resolver.Segment(characters, bidi.Neutral)
	levels = make([]bidi.Level, len(characters))
	for runIndex := range runs.NumRuns() {
		run := runs.Run(runIndex)
		for index := run.Start; index < run.End; index++ {
			levels[index] = run.Level
		}
	}
	if slices.Min(levels)%2 == 1 {
		return levels, di.DirectionRTL
	}
	return levels, di.DirectionLTR
}

// reorderRuns returns the runs of line from left to right, by rule L2 of Unicode's bidirectional algorithm.
// Output.VisualIndex considers only direction, which misplaces a number in a right-to-left phrase of left-to-right text.
func reorderRuns(line shaping.Line, levels []bidi.Level) []shaping.Output {
	runs := slices.Clone(line)
	for level := slices.Max(levels); level > 0; level-- {
		for start := 0; start < len(runs); start++ {
			end := start
			for end < len(runs) && levels[runs[end].Runes.Offset] >= level {
				end++
			}
			slices.Reverse(runs[start:end])
			start = end
		}
	}
	return runs
}
