package cache

import "net/http"

// A CallResult is how an attempt to ask the upstream ended, for those who watch
// its health. The zero value says nothing of the upstream: the caller left, or
// the call was no longer needed.
type CallResult struct {
	Status  int      // the upstream's, or zero if it gave none
	Failure *Failure // nil if the answer could be used
}

func (o *outcome) callResult(resp *http.Response) CallResult {
	result := CallResult{Failure: o.failure}
	if resp != nil {
		result.Status = resp.StatusCode
	} else if o.failure != nil {
		result.Status = o.failure.upstreamStatus
	}
	return result
}
