package members

import (
	"reflect"
	"strings"
	"testing"
)

var coordinates = []string{"latitude", "longitude"}

func TestPlacesAsPeopleSaveThem(t *testing.T) {
	want := [][]float64{{48.1625, 50.03}, {11.5177, -8}}
	for _, text := range []string{
		"latitude,longitude\n48.1625,11.5177\n50.03,-8\n",
		"\ufeffLng;Lat\r\n11,5177;48,1625\r\n\r\n-8;50,03",
		"Our displays\n\nid,Latitude,Longitude\na,\"48,1625\",11.5177\nb,,\nc,50.03°,−8\nTotal,2,2\n",
		"lat\tlon\n48.1625\t11.5177\nlat\tlon\n50.03\t-8\n",
		"LATITUDE   LONGITUDE\n48.1625    11.5177\n50.03      -8\n",
	} {
		if got, err := ReadPlaces(strings.NewReader(text), coordinates); err != nil || !reflect.DeepEqual(got.Columns, want) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func TestBadPlacesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"":                       `no single column is called "latitude"`,
		"48.1,11.5\n":            `no single column is called "latitude"`,
		"lat,lon\n":              "no places",
		"lat,lon\n1,2\n48.1,\n":  `line 3: lon is ""`,
		"lat,lon\n1,2\nNaN,3\n":  `line 3: lat is "NaN"`,
		"lat,lon\n1,2\n#N/A,3\n": `line 3: lat is "#N/A"`,
		"lat,lon\n1,2\n1,2\n1,2\n48,1,11,5\n1,2\n": "line 5: it has more cells",
	} {
		if _, err := ReadPlaces(strings.NewReader(text), coordinates); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzReadPlaces(f *testing.F) {
	f.Add("title\nlat;lon\n48,1;11,5\n")
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := ReadPlaces(strings.NewReader(text), coordinates); err == nil && (len(p.Columns[0]) == 0 || len(p.Columns[0]) != len(p.Columns[1])) {
			t.Errorf("got %v", p)
		}
	})
}
