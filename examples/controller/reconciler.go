package controller

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stagger/stagger"
)

// A Reconciler compares each object with an outside service every ten minutes.
type Reconciler struct {
	// Sync reports whether the object still exists.
	Sync func(context.Context, reconcile.Request) (exists bool, err error)
}

// Reconcile implements [reconcile.Reconciler].
func (r Reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	if exists, err := r.Sync(ctx, req); !exists || err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: stagger.RequeueAfter(req.String(), 10*time.Minute)}, nil
}
