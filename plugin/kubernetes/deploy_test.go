package kubernetes

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/client-go/rest"

	"github.com/weir/weir/internal/config"
)

func TestManifestsPassADryRun(t *testing.T) {
	n := newNamespace(t)
	var applied struct {
		Items []struct {
			Kind string
			Spec json.RawMessage
		}
	}
	must(t, json.Unmarshal(n.kubectl("apply", "-k", base, "--dry-run=server", "-o", "json"), &applied))

	// The security level is enforced on pods alone, and no controller is here to make them.
	n.kubectl("create", "--validate=false", "-f", base+"/rbac.yaml")
	admit := func(spec object) error {
		_, err := post[object](n, n.admin.Post().AbsPath("/api/v1/namespaces", n.name, "pods").Param("dryRun", "All"),
			object{"metadata": object{"name": "pod"}, "spec": spec})
		return err
	}
	var accounts []string
	for _, item := range applied.Items {
		if item.Kind != "Deployment" && item.Kind != "StatefulSet" {
			continue
		}
		var workload struct {
			Template             struct{ Spec json.RawMessage }
			VolumeClaimTemplates []struct{ Metadata struct{ Name string } }
		}
		var pod object
		var known struct {
			ServiceAccountName string
			Volumes            []object
			Containers         []struct {
				Resources struct {
					Requests, Limits struct{ Memory resource.Quantity }
				}
			}
		}
		must(t, json.Unmarshal(item.Spec, &workload))
		must(t, json.Unmarshal(workload.Template.Spec, &pod))
		must(t, json.Unmarshal(workload.Template.Spec, &known))
		for _, claim := range workload.VolumeClaimTemplates {
			known.Volumes = append(known.Volumes, object{"name": claim.Metadata.Name, "persistentVolumeClaim": object{"claimName": claim.Metadata.Name}})
		}
		pod["volumes"] = known.Volumes
		must(t, admit(pod))
		accounts = append(accounts, known.ServiceAccountName)
		if r := known.Containers[0].Resources; r.Limits.Memory.IsZero() || !r.Limits.Memory.Equal(r.Requests.Memory) {
			t.Errorf("%s asks for %v of memory, and may use %v", known.ServiceAccountName, &r.Requests.Memory, &r.Limits.Memory)
		}
		delete(pod, "securityContext")
		wantError(t, admit(pod), "violates PodSecurity")
	}
	if slices.Sort(accounts); !slices.Equal(accounts, []string{"weir-compactor", "weir-coordinator", "weir-worker"}) {
		t.Errorf("pods run as %q", accounts)
	}
}

func TestAccountsMayUseTheLeaseAndNothingElse(t *testing.T) {
	n := deployed(t)
	rights := func(account string) (all []string) {
		api := rest.AnonymousClientConfig(n.api)
		api.BearerToken = n.token(account)
		client, err := newClient(*api)
		must(t, err)
		type rule struct{ Verbs, APIGroups, Resources, ResourceNames []string }
		review, err := post[struct {
			Status struct{ ResourceRules []rule }
		}](n,
			client.Post().AbsPath("/apis/authorization.k8s.io/v1/selfsubjectrulesreviews"), object{"spec": object{"namespace": n.name}})
		must(t, err)
		for _, r := range review.Status.ResourceRules {
			all = append(all, fmt.Sprint(r.Verbs, r.APIGroups, r.Resources, r.ResourceNames))
		}
		slices.Sort(all)
		return all
	}
	n.kubectl("create", "serviceaccount", "weir-nobody")
	everyones := rights("nobody")
	for account, want := range map[string][]string{
		"coordinator": {"[create] [coordination.k8s.io] [leases] []", "[get update] [coordination.k8s.io] [leases] [weir]"},
		"worker":      {"[get] [coordination.k8s.io] [leases] [weir]"},
		"compactor":   nil,
	} {
		got := slices.DeleteFunc(rights(account), func(r string) bool { return slices.Contains(everyones, r) })
		if !slices.Equal(got, want) {
			t.Errorf("a %s may %q, want %q", account, got, want)
		}
	}
}

func TestEveryShippedKeyHasAnEffect(t *testing.T) {
	text, err := os.ReadFile(base + "/config.yaml")
	must(t, err)
	keys, err := config.ReadYAML(text)
	must(t, err)
	for _, role := range []string{config.Coordinator, config.Worker} {
		flags := map[string]string{config.KeyRole: role, config.KeyCheckpointDir: "s3://bucket/checkpoints"}
		settings, warnings, err := config.Parse(config.Merge(keys, flags))
		if err != nil || len(warnings) > 0 || settings.Cluster.Election.Lease != leaseName {
			t.Errorf("%v: the Lease is %q, with %q and %v", flags, settings.Cluster.Election.Lease, warnings, err)
		}
	}
	_, _, err = config.Parse(config.Merge(keys, map[string]string{config.KeyCheckpointDir: "s3://bucket/checkpoints"}))
	must(t, err) // as the compactor reads them
}
