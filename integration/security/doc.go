// Package security tests what the secret and its tokens let in and keep out.
package security
