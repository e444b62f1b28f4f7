package job

import (
	"fmt"
	"math"
)

// Money is an amount in millionths of a US dollar, so that sums are exact.
type Money int64

// FromDollars converts dollars to Money, rounding to the nearest unit.
func FromDollars(dollars float64) Money { return Money(math.Round(dollars * 1e6)) }

// Dollars returns the amount in dollars.
func (m Money) Dollars() float64 { return float64(m) / 1e6 }

func (m Money) String() string { return fmt.Sprintf("$%.2f", m.Dollars()) }
