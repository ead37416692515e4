package members_test

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/stagger/stagger/cmd/stagger/internal/members"
)

func TestListsAsPeopleSaveThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("Host\tRack\r\nweb-1\t4\r\nweb-2\t5\r\n")
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct{ text, column string }{
		"one a line":               {"web-1\nweb-2", ""},
		"comments and blanks":      {"# fleet\n\n web-1 \n\n\nweb-2\n \n", ""},
		"BOM and CRLF":             {"\ufeffweb-1\r\nweb-2\r\n", ""},
		"CR alone":                 {"host\rweb-1\rweb-2\r", ""},
		"header alone":             {"Hostname\nweb-1\nweb-2\n", ""},
		"title and header":         {"Our fleet\nhostname\nweb-1\nweb-2\n", ""},
		"one-word title":           {"Inventory\n\nhostname\nweb-1\nweb-2\n", ""},
		"title with a comma":       {"Fleet, May 2026\nhostname\nweb-1\nweb-2\n", ""},
		"title and no header":      {"Our fleet\nweb-1\nweb-2\n", ""},
		"unknown header":           {"Rechner\nweb-1\nweb-2\n", "rechner"},
		"trailing separators":      {"web-1;;\nweb-2;;\n;;\n", ""},
		"table":                    {"rack,host_name\n4,web-1\n5,web-2\n", ""},
		"semicolons":               {"sep=;\nOur fleet;;\n;;\nHOST;load;note\nweb-1;0,5;\"a;\nb\"\nweb-2;1,5;\n", ""},
		"tabs with an empty cell":  {"rack\tdevice id\n\tweb-1\n5\tweb-2\n", ""},
		"UTF-16":                   {utf16, ""},
		"note above the table":     {"Host,admin-pc\nname,rack,zone\nweb-1,4,a\nweb-2,5,b\n", ""},
		"unnamed index column":     {",host,rack\n0,web-1,4\n1,web-2,5\n", ""},
		"hash as a column name":    {"#,host\n1,web-1\n2,web-2\n", ""},
		"hash as a value":          {"rank,host\n#1,web-1\n#2,web-2\n", ""},
		"PowerShell":               {"#TYPE Computer\n\"Name\",\"OS\"\n\"web-1\",\"x\"\n\"web-2\",\"y\"\n", ""},
		"PowerShell table":         {"\r\nName\r\n----\r\nweb-1\r\nweb-2\r\n", ""},
		"named column":             {"ip, Host Name\n192.0.2.1, \"web-1\"\n192.0.2.2, web-2\n", "hostname"},
		"numbered column":          {"4,web-1\n5,web-2\n", "2"},
		"numbered under a header":  {"ip,host\n192.0.2.1,web-1\n192.0.2.2,web-2\n", "2"},
		"two exports in one":       {"host,rack\nweb-1,4\nhost,rack\nweb-2,5\n", ""},
		"a note at the foot":       {"host,cores\nweb-1,4\nweb-2,4\n\nExported on 4 May,\n", ""},
		"kubectl":                  {"NAMESPACE   NAME    RESTARTS     LABELS\nshop        web-1   2 (3h ago)   a=b,c=d\nshop        web-2   0            a=b,c=d\n", ""},
		"aligned, an empty cell":   {"PORTS    UP SINCE   NAMES\n80/tcp   4 May      web-1\n         5 May      web-2\n", ""},
		"aligned, a full cell":     {"Zone      Name\n----      ----\nöstlich-1 web-1\nb         web-2\n", ""},
		"aligned, with a title":    {"Hosts\n\nrack  host\n4     web-1\n5     web-2\n", ""},
		"single spaces":            {"rack host\n4 web-1\n5 web-2\n", ""},
		"single spaces, numbered":  {"1700000000 web-1 *\n1700000009 web-2 *\n", "2"},
		"uneven spaces":            {"192.0.2.9   web-1 www\n192.0.2.10 web-2\n192.0.2.11\n", "2"},
		"copied from a page":       {"rack\u00a0 host\n4\u00a0\u00a0\u00a0\u00a0 web-1\n5\u00a0\u00a0\u00a0\u00a0 web-2\n", ""},
		"in a fence":               {"```csv\nhost\nweb-1\nweb-2\n```\n", ""},
		"Markdown":                 {"| host  | rack |\n|:------|-----:|\n| web-1 | 4    |\n| web-2 | 5    |\n", ""},
		"a title named like an ID": {"Hosts,\nname,rack\nweb-1,4\nweb-2,5\n", ""},
		"a note as wide":           {"Exported,2026-05-04\nhost,rack\nweb-1,4\nweb-2,5\n", ""},
		"psql":                     {" host  | rack\n-------+------\n web-1 |    4\n web-2 |    5\n(2 rows)\n", ""},
		"box characters":           {"┌───────┬──────┐\n│ host  │ rack │\n├───────┼──────┤\n│ web-1 │    4 │\n│ web-2 │    5 │\n└───────┴──────┘\n", ""},
		"a box of one column":      {"╭───────╮\n│ host  │\n├───────┤\n│ web-1 │\n│ web-2 │\n╰───────╯\n", ""},
		"tabs and spaces":          {"192.0.2.1\tweb-1\n192.0.2.2 web-2\n", "2"},
		"tabs under a title":       {"Fleet export list\nRoom 1\tweb-1\nRoom 2\tweb-2\n", "2"},
		"a total at the foot":      {"host,cores\nweb-1,4\nweb-2,4\nTotal,8\n", ""},
	} {
		list, err := members.Read(strings.NewReader(c.text), c.column)
		if err != nil || !slices.Equal(list.IDs, []string{"web-1", "web-2"}) {
			t.Errorf("%s: got %q, %v", name, list.IDs, err)
		}
	}
}

func TestMembersThatLookLikeSomethingElse(t *testing.T) {
	for _, ids := range [][]string{{"Kitchen display", "Hall display", "porch"}, {"db", "cache", "server", "mail"}, {"1", "2"}, {"Server 1", "Server 2"}} {
		list, err := members.Read(strings.NewReader(strings.Join(ids, "\n")), "")
		if err != nil || !slices.Equal(list.IDs, ids) {
			t.Errorf("%q: got %q, %v", ids, list.IDs, err)
		}
	}
}

func TestRowsWithoutAnIDAreReported(t *testing.T) {
	list, err := members.Read(strings.NewReader("mac,room\n246f28abcd10,hall\n,attic\n"), "")
	if err != nil || len(list.IDs) != 1 || len(list.Notes) != 1 || !strings.Contains(list.Notes[0], "line 3") {
		t.Errorf("got %+v, %v", list, err)
	}
}

func TestADoubtfulFirstRowIsReported(t *testing.T) {
	for text, want := range map[string]string{
		"Rechner\nweb-1\nweb-2\n":   `took "Rechner" for a member`,
		"Our fleet\nweb-1\nweb-2\n": `took "Our fleet" for a title`,
	} {
		list, err := members.Read(strings.NewReader(text), "")
		if err != nil || len(list.Notes) != 1 || !strings.Contains(list.Notes[0], want) {
			t.Errorf("%q: got %+v, %v", text, list, err)
		}
	}
}

func TestBadListsNameTheCause(t *testing.T) {
	for _, c := range []struct{ text, column, want string }{
		{"", "", "empty"},
		{"host\n\n", "", "empty"},
		{"PK\x03\x04\x00\x00", "", "not a text file"},
		{"host,mac\na,b\n", "", `"host" and "mac" could both`},
		{"a,b\nc,d\n", "", "which column"},
		{"host,rack\na,b\n", "mac", `no such column; line 1 has "host" "rack"`},
		{"host,host\na,b\n", "host", "by number"},
		{"Inventory\nhost\nweb-1\n", "", "header or a member"},
		{"host,note\na,\"open\nb,c\n", "", "line 2"},
		{strings.Repeat("a\n", 30) + "b,c\n", "", "line 31 has several columns"},
		{"mac\n2,46028E+11\n", "", "line 2"},
		{"mac\n2.46028E+11\n", "", "spreadsheet has rounded"},
		{"k\xfcche\n", "", "not UTF-8"},
		{"web\u200b-1\n", "", "invisible"},
		{"1700000000 02:00:00:00:00:01 192.0.2.1 hall *\n1700000009 02:00:00:00:00:02 192.0.2.2 attic *\n", "", "which column"},
		{"web-1   1/1\nweb-2   1/1\n", "", "which column"},
		{"web-1 web-2 web-3\n", "", "which column"},
		{"web-1,client\nweb-2,server\nweb-3,client\n", "3", "no such column"},
		{"web-1,db\nweb-2,server\nweb-3,db\n", "", "which column"},
		{"[web]\nweb-1\n", "", "YAML, JSON or INI"},
		{"- web\n- db\n", "", "YAML, JSON or INI"},
		{"web-1\nweb-2 # old\n", "", "line 2"},
		{strings.Repeat("x", 2<<20), "", "longer than 1 MiB"},
		{strings.Repeat("x", 2000), "", "longer than 1024 bytes"},
	} {
		if _, err := members.Read(strings.NewReader(c.text), c.column); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q: error %v, want one with %q", c.text, err, c.want)
		}
	}
}

func FuzzMembers(f *testing.F) {
	f.Add("Our fleet\n\nhost;rack\r\n\"web-1\";4\n", "")
	f.Add("Zone   Name\nö b    web-1\n       web-2\n", "name")
	f.Add("a,b\n,c\n", "2")
	f.Fuzz(func(t *testing.T, text, column string) {
		list, err := members.Read(strings.NewReader(text), column)
		if (err == nil) != (len(list.IDs) > 0) {
			t.Fatalf("%d IDs with error %v", len(list.IDs), err)
		}
		for _, id := range list.IDs {
			if id == "" || id != strings.TrimSpace(id) || strings.ContainsAny(id, "\n\x1b") {
				t.Errorf("read the ID %q", id)
			}
		}
	})
}

func TestAHeaderKeepsWholeLines(t *testing.T) {
	list, err := members.Read(strings.NewReader("id\nESP32 hall\nESP32 attic\n"), "")
	if err != nil || !slices.Equal(list.IDs, []string{"ESP32 hall", "ESP32 attic"}) {
		t.Errorf("got %q, %v", list.IDs, err)
	}
}
