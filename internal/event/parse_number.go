package event

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"sticker-bot/internal/job"
	"sticker-bot/locales"
)

const (
	maxCount         = 1_000_000_000
	minBudgetDollars = 0.01
	maxBudgetDollars = 1_000_000
)

var (
	integerPattern = regexp.MustCompile(`^(?:\d+|[1-9]\d{0,2}(?:(?:[ '’_]\d{3})+|(?:,\d{3})+|(?:\.\d{3})+))$`)
	// amountPattern splits off the digits after the last separator, unless they could be a group of three.
	amountPattern          = regexp.MustCompile(`^(?:(0?)[.,](\d+)|(.+)[.,](\d\d?)|(.+))$`)
	ambiguousAmountPattern = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)
	dollarPattern          = regexp.MustCompile(`(?i)^(?:us ?\$|usd|\$)|(?:\$|usd|dollars?|доллар(?:а|ов)?|долл\.?)$`)
	otherCurrencyPattern   = regexp.MustCompile(`(?i)\p{Sc}|eur|gbp|rub|kzt|uah|руб|евро|тенге|грн`)
	nonDigitPattern        = regexp.MustCompile(`\D`)
)

// parseInteger parses digits that may be grouped in threes, as in "1 000" or "1,000".
func parseInteger(text string) (value int, isValid bool) {
	value, err := strconv.Atoi(nonDigitPattern.ReplaceAllString(text, ""))
	return value, err == nil && integerPattern.MatchString(text)
}

func parseCount(text string) (int, *ValueError) {
	count, isValid := parseInteger(text)
	if !isValid || count < 1 || count > maxCount {
		return 0, newValueError("event.error.count", locales.Int("max", maxCount))
	}
	return count, nil
}

// parseBudget parses US dollars with a decimal point or comma. "1,500" and "1.500" are rejected,
// because their two readings differ by a factor of 1000; "$1,500" follows US convention.
func parseBudget(text string) (job.Money, *ValueError) {
	amount := strings.TrimSpace(dollarPattern.ReplaceAllString(text, ""))
	isUSNotation := strings.HasPrefix(text, "$") && strings.Contains(amount, ",")
	parts := amountPattern.FindStringSubmatch(amount)
	switch {
	case otherCurrencyPattern.MatchString(amount):
		return 0, newValueError("event.error.currency")
	case ambiguousAmountPattern.MatchString(amount) && !isUSNotation:
		return 0, newValueError("event.error.ambiguous_amount")
	case parts == nil:
		return 0, newValueError("event.error.amount")
	}
	wholeDollars, isValid := parseInteger(cmp.Or(parts[3], parts[5], "0"))
	fraction, _ := strconv.ParseFloat("0."+parts[2]+parts[4], 64)
	dollars := float64(wholeDollars) + fraction
	switch {
	case !isValid:
		return 0, newValueError("event.error.amount")
	case dollars < minBudgetDollars || dollars > maxBudgetDollars:
		return 0, newValueError("event.error.budget_range", locales.Int("max", maxBudgetDollars))
	}
	return job.FromDollars(dollars), nil
}

func formatBudget(budget job.Money) string {
	if budget == 0 {
		return ""
	}
	return strings.TrimSuffix(budget.String(), ".00")
}
