// Package controller is the example of docs/controllers.md. Its module is
// outside the workspace, so that Kubernetes' dependencies do not move the
// binary's. Test it with GOWORK=off.
package controller
