package sticker

import (
	"fmt"
	"strconv"
	"strings"
)

// maxGridSide is the maximum number of rows or columns.
const maxGridSide = 10

// Grid is the layout that was requested from the model. The zero value means unknown.
type Grid struct{ Rows, Columns int }

// ParseGrid parses rows by columns, such as "3x3".
func ParseGrid(text string) (Grid, error) {
	before, after, _ := strings.Cut(strings.ToLower(text), "x")
	rows, rowsErr := strconv.Atoi(strings.TrimSpace(before))
	columns, columnsErr := strconv.Atoi(strings.TrimSpace(after))
	grid := Grid{Rows: rows, Columns: columns}
	if rowsErr != nil || columnsErr != nil || !grid.isValid() {
		return Grid{}, fmt.Errorf("grid %q: expected rows x columns, each from 1 to %d, such as 3x3", text, maxGridSide)
	}
	return grid, nil
}

// String returns the format that ParseGrid accepts.
func (g Grid) String() string { return fmt.Sprintf("%dx%d", g.Rows, g.Columns) }

func (g Grid) isValid() bool {
	return min(g.Rows, g.Columns) >= 1 && max(g.Rows, g.Columns) <= maxGridSide
}
