package kubernetes

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync/atomic"

	"github.com/go-logr/logr"
	coordination "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/fault"
)

// A lease is the election of one job. Its holder is "<random>@<address>".
type lease struct {
	settings config.Election // with the name and the namespace filled in
	client   *rest.RESTClient
	log      *slog.Logger
	admitted atomic.Bool // a read has been allowed
}

// newClient knows only Leases. Client-go's typed clients and its elector would link every API of Kubernetes.
func newClient(api rest.Config) (*rest.RESTClient, error) {
	scheme := runtime.NewScheme()
	if err := coordination.AddToScheme(scheme); err != nil {
		return nil, err
	}
	api.APIPath, api.GroupVersion = "/apis", &coordination.SchemeGroupVersion
	api.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	return rest.RESTClientFor(&api)
}

func (l *lease) String() string { return "the Lease " + l.settings.Namespace + "/" + l.settings.Lease }

// Leader implements [election.Election].
func (l *lease) Leader(ctx context.Context) (string, error) {
	found, err := l.get(ctx)
	if err != nil || holder(found) == "" {
		return "", err
	}
	_, address, _ := strings.Cut(holder(found), "@")
	if _, _, err := net.SplitHostPort(address); err != nil {
		return "", fault.Permanentf("%v is held by %.100q, which is no coordinator: choose another kubernetes.cluster-id", l, holder(found))
	}
	return address, nil
}

// get returns the Lease, or if there is none a blank one, which has no version.
func (l *lease) get(ctx context.Context) (*coordination.Lease, error) {
	found, err := l.do(ctx, l.client.Get().Name(l.settings.Lease))
	if apierrors.IsNotFound(err) {
		found, err = new(coordination.Lease), nil
		found.Name = l.settings.Lease
	}
	if err != nil {
		// An API server that has just started refuses everyone until it has read its roles.
		return nil, l.explain("get", err, !l.admitted.Load())
	}
	l.admitted.Store(true)
	return found, nil
}

// put replaces the version that next was made from, or fails.
func (l *lease) put(ctx context.Context, next *coordination.Lease) (*coordination.Lease, error) {
	verb, request := "create", l.client.Post()
	if next.ResourceVersion != "" {
		verb, request = "update", l.client.Put().Name(next.Name)
	}
	written, err := l.do(ctx, request.Body(next))
	if err != nil {
		return nil, l.explain(verb, err, true)
	}
	return written, nil
}

func (l *lease) do(ctx context.Context, request *rest.Request) (*coordination.Lease, error) {
	ctx = logr.NewContextWithSlogLogger(ctx, l.log) // for client-go, whose global logger is left alone
	answer := new(coordination.Lease)
	return answer, request.Namespace(l.settings.Namespace).Resource("leases").Do(ctx).Into(answer)
}

// explain makes a refusal permanent, if it is to be believed.
func (l *lease) explain(verb string, err error, believed bool) error {
	hint, refused := "", true
	switch {
	case apierrors.IsForbidden(err):
		hint = "a coordinator's role must allow get, create and update on it, and a worker's get: "
	case apierrors.IsUnauthorized(err):
		hint = "the API server does not accept the credentials: "
	default:
		refused = verb == "create" && apierrors.IsNotFound(err) // there is no such namespace
	}
	if err = fmt.Errorf("cannot %s %v: %s%w", verb, l, hint, err); refused && believed {
		return fault.Permanent(err)
	}
	return err
}

func holder(l *coordination.Lease) string { return orZero(l.Spec.HolderIdentity) }

func orZero[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}
