// Package dashboard tests `coordctl ui` and its pages.
package dashboard
