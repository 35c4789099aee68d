package cambricon

var ParseTable = parseTable
