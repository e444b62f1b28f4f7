package quota

import "sticker-bot/internal/job"

const (
	budgetWarningPercent = 80
	// minSpareSheetCount keeps a small budget from spending its last sheets on optional requests.
	minSpareSheetCount = 3
)

// Budget is an event's limit and spending at one moment.
type Budget struct {
	job.Spending
	Limit job.Money
	// SheetPrice is what admission reserves for a photo: one sheet on the most expensive route, and its review.
	SheetPrice job.Money
}

// getUnreserved returns the money that is neither spent nor reserved for accepted photos.
func (b Budget) getUnreserved() job.Money {
	return b.Limit - b.Spent - job.Money(b.ReservedSheetCount)*b.SheetPrice
}

// CanAdmit reports whether one more photo's sheet can be reserved.
func (b Budget) CanAdmit() bool { return b.getUnreserved() >= b.SheetPrice }

// HasSpare reports whether second sheets, hedges and regenerations are affordable: spending and
// reservations are below 80% of the limit.
func (b Budget) HasSpare() bool {
	return b.getUnreserved() >= max(b.Limit*(100-budgetWarningPercent)/100, minSpareSheetCount*b.SheetPrice)
}

// CanCharge reports whether a request at price may start. The sheets of a job's layout use its own
// reservation; any other request must leave the other jobs' reservations whole.
func (b Budget) CanCharge(price job.Money, isOptional bool) bool {
	switch {
	case isOptional && !b.HasSpare():
		return false
	case b.HasReservation:
		return b.Limit-b.Spent >= price
	default:
		return b.getUnreserved() >= price
	}
}

// IsNearLimit reports whether 80% of the limit is spent.
func (b Budget) IsNearLimit() bool { return b.Spent*100 >= b.Limit*budgetWarningPercent }
