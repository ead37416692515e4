module github.com/stagger/stagger/refresh/oauth

go 1.24

require (
	github.com/stagger/stagger v0.0.0
	golang.org/x/oauth2 v0.30.0 // a newer one would raise the importer's go line
)

replace github.com/stagger/stagger => ../..
