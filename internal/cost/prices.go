package cost

import (
	"errors"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// Prices are for one hour.
type Prices struct {
	Currency string
	// VCPU and MemoryGB price a flavor without GPUs that Flavors lacks, as the report's flags do.
	VCPU, MemoryGB float64
	// SSDGB prices root volumes.
	SSDGB float64
	// Flavors holds the prices of whole flavors, by slug.
	Flavors map[string]float64
}

var (
	amountForm   = regexp.MustCompile(`^\+?(\d{1,12}(\.\d*)?|\.\d+)([eE][-+]?\d{1,2})?$`)
	currencyForm = regexp.MustCompile(`^[A-Za-z]{3}$`)
	periodForm   = regexp.MustCompile(`^(?i:hour|day)$`)
)

const anAmount = "a price such as 1.25, with a decimal point and no currency"

// parsePrices returns nil for text that sets nothing.
func parsePrices(text string) (*Prices, error) {
	fields, err := parseDocument(text, []string{"currency", "per", "vcpu", "memoryGB", "ssdGB", "flavors"})
	if err != nil || len(fields) == 0 {
		return nil, err
	}
	hours, err := parsePeriod(fields)
	if err != nil {
		return nil, err
	}
	p := &Prices{}
	if p.Currency, err = parseCurrency(fields); err != nil {
		return nil, err
	}
	if err := p.parseRates(fields, hours); err != nil {
		return nil, err
	}
	if flavors, given := fields["flavors"]; given {
		if p.Flavors, err = parseFlavors(flavors, hours); err != nil {
			return nil, err
		}
	}
	if !p.hasRates() && len(p.Flavors) == 0 {
		return nil, errors.New("no server has a price; set flavors, or vcpu and memoryGB")
	}
	return p, nil
}

// parsePeriod has no default, as a wrong guess would be off by a factor of 24.
func parsePeriod(fields map[string]field) (hours float64, err error) {
	per, given := fields["per"]
	if !given {
		return 0, errors.New(`the period is missing; add "per: hour" or "per: day"`)
	}
	period, err := per.matching(periodForm, "hour or day")
	if strings.EqualFold(period, "day") {
		return 24, nil
	}
	return 1, err
}

func parseCurrency(fields map[string]field) (string, error) {
	currency, given := fields["currency"]
	if !given {
		return "", errors.New(`the currency is missing; add a line such as "currency: CHF"`)
	}
	code, err := currency.matching(currencyForm, "a code of three letters such as CHF")
	return strings.ToUpper(code), err
}

func (p *Prices) parseRates(fields map[string]field, hours float64) error {
	rates := map[string]*float64{"vcpu": &p.VCPU, "memoryGB": &p.MemoryGB, "ssdGB": &p.SSDGB}
	for _, name := range slices.Sorted(maps.Keys(rates)) {
		if rate, given := fields[name]; given {
			amount, err := rate.number(amountForm, anAmount)
			if err != nil {
				return err
			}
			*rates[name] = amount / hours
		}
	}
	// One of the two alone would price a part of each server, and pass for the whole.
	if (fields["vcpu"].value == nil) != (fields["memoryGB"].value == nil) {
		return errors.New("vcpu and memoryGB go together; set both, one to 0 if the other includes it")
	}
	return nil
}

func parseFlavors(flavors field, hours float64) (map[string]float64, error) {
	entries, err := entriesOf(flavors.value)
	if err != nil {
		return nil, err
	}
	prices := map[string]float64{}
	for _, entry := range entries {
		amount, err := entry.number(amountForm, anAmount)
		if err != nil {
			return nil, err
		}
		prices[strings.ToLower(entry.name)] = amount / hours
	}
	return prices, nil
}

func (p *Prices) hasRates() bool { return p.VCPU > 0 || p.MemoryGB > 0 }

// of returns the cost of a server and its root volume. It is NaN without a price, and so is any sum with it.
func (p *Prices) of(server *cloud.Server, catalogue map[string]*cloud.Flavor) float64 {
	flavor := server.Flavor
	price, listed := p.Flavors[flavor.Slug]
	if !listed {
		if !p.hasRates() || gpusOf(flavor.Slug, catalogue) != 0 || flavor.VCPUs == 0 {
			return math.NaN()
		}
		price = float64(flavor.VCPUs)*p.VCPU + float64(flavor.MemoryGB)*p.MemoryGB
	}
	return price + float64(server.RootVolume().SizeGB)*p.SSDGB
}

// gpusOf is NaN for a GPU flavor that the catalogue lacks, as one that was withdrawn.
func gpusOf(slug string, catalogue map[string]*cloud.Flavor) float64 {
	switch flavor := catalogue[slug]; {
	case flavor != nil:
		return float64(flavor.GPU.Count)
	case strings.HasPrefix(slug, "gpu"):
		return math.NaN()
	default:
		return 0
	}
}
