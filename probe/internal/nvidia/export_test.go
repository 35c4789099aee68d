package nvidia

var ParseQuery, AddProcesses, ExpandSlices, NumberSlices = parseSMIQuery, addProcesses, expandSlices, numberSlices
