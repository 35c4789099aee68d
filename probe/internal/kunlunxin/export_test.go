package kunlunxin

var ParseMachine, ParseTable, AddDetails = parseMachine, parseTable, addDetails
