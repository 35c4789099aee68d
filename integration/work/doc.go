// Package work tests the supervisors of a submitted job: `coordctl work` and `coordctl env -- COMMAND`.
package work
