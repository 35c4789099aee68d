package api

// MaxLessonBytes bounds the Record of a Lesson.
const MaxLessonBytes = 256 << 10

// Lesson is what rank 0 has imported, from which a spare's standbys learn what to
// import. It holds no code and no variable's value: a spare loads only libraries that
// are installed on its own node, and only if it runs the same command on the same files.
type Lesson struct {
	// Command is a digest of the workers' command line.
	Command string `json:"command"`
	// Record is for the supervisors' hook to read.
	Record string `json:"record"`
}

// Forecast is what a node that has no ranks should prepare for.
type Forecast struct {
	Lesson
	// Assignments are what the node would be given in the place of rank 0's.
	Assignments []Assignment `json:"assignments"`
}
