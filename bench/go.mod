module github.com/stagger/stagger/bench

go 1.26.0

require github.com/stagger/stagger v0.0.0

replace github.com/stagger/stagger => ../
