package report

var EscapeCSVFormula = escapeCSVFormula
