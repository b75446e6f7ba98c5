package cloudsim

import (
	"fmt"
	"net/http"
	"strings"
)

// Actor is who made a change behind the API's back, as /v1/project-logs names them.
type Actor int

// The actors other than an API token.
const (
	// ActorUser is a person in the control panel.
	ActorUser Actor = iota
	// ActorSystem is an automated task of the cloud.
	ActorSystem
	// ActorAdmin is the cloud's staff.
	ActorAdmin
)

// SetActor says who makes the by-hand changes from now on. At first it is ActorUser.
func (p *Project) SetActor(actor Actor) {
	defer p.cloud.lock()()
	p.actor = actor
}

// origin is the part of a log record that says who acted.
type origin struct {
	Actor     wireActor `json:"actor"`
	IPAddress *string   `json:"ip_address"`
}

// wireActor has exactly one field set.
type wireActor struct {
	User     *wireUser     `json:"user,omitempty"`
	APIToken *wireAPIToken `json:"api_token,omitempty"`
	System   *struct{}     `json:"system,omitempty"`
	Admin    *struct{}     `json:"admin,omitempty"`
}

type wireUser struct {
	Email string `json:"email"`
}

type wireAPIToken struct {
	UUID        string `json:"uuid"`
	Description string `json:"description"`
}

func (a Actor) origin() origin {
	switch a {
	case ActorSystem:
		return origin{Actor: wireActor{System: &struct{}{}}}
	case ActorAdmin:
		return origin{Actor: wireActor{Admin: &struct{}{}}}
	default:
		return origin{wireActor{User: &wireUser{"operator@example.net"}}, orNull("192.0.2.1")}
	}
}

// verb is a kind of change, as a record's action and its message spell it.
type verb struct{ action, participle string }

var (
	verbCreate = verb{"create", "created"}
	verbUpdate = verb{"update", "updated"}
	verbDelete = verb{"delete", "deleted"}
	verbStart  = verb{"start", "started"}
	verbStop   = verb{"stop", "shut down"}
	verbReboot = verb{"reboot", "rebooted"}
	verbPause  = verb{"pause", "paused"}
)

// verbOf returns what a request for one object does to it, if it is a write.
func verbOf(method, path string) (change verb, isWrite bool) {
	switch method {
	case http.MethodPatch:
		return verbUpdate, true
	case http.MethodDelete:
		return verbDelete, true
	}
	for _, action := range []verb{verbStart, verbStop, verbReboot} {
		if method == http.MethodPost && strings.HasSuffix(path, "/"+action.action) {
			return action, true
		}
	}
	return verb{}, false
}

func verbForStatus(status string) verb {
	switch status {
	case StatusRunning:
		return verbStart
	case StatusStopped:
		return verbStop
	case StatusPaused:
		return verbPause
	default:
		return verbUpdate
	}
}

func describe(object any) (kind, name string) {
	switch o := object.(type) {
	case *server:
		return "Server", o.name
	case *volume:
		return "Volume", o.Name
	case *ServerGroup:
		return "Server group", o.Name
	case *CustomImage:
		return "Custom image", o.Name
	case *network:
		return "Network", o.name
	case *subnet:
		return "Subnet", o.cidr.String()
	case *loadBalancer:
		return "Load balancer", o.Name
	case *Pool:
		return "Load balancer pool", o.Name
	case *Member:
		return "Load balancer pool member", o.Name
	case *listener:
		return "Load balancer listener", o.name
	case *healthMonitor:
		return "Load balancer health monitor", o.UUID
	case *FloatingIP:
		return "Floating IP", o.Address
	}
	panic(fmt.Sprintf("cloudsim: the project log cannot name a %T", object))
}

// audit adds a change to the project log.
func (p *Project) audit(by origin, change verb, object any) {
	kind, name := describe(object)
	p.log = append(p.log, logRecord{
		time: p.cloud.now, origin: by,
		action:  strings.ReplaceAll(strings.ToLower(kind), " ", "_") + "_" + change.action,
		message: fmt.Sprintf("%s '%s' has been %s", kind, name, change.participle),
	})
}

func (p *Project) auditByHand(change verb, object any) { p.audit(p.actor.origin(), change, object) }

// created logs a new object and answers with its wire form.
func (p *Project) created(in *call, object, wire any) reply {
	p.audit(in.origin, verbCreate, object)
	return respond(http.StatusCreated, wire)
}
