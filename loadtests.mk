# make load-mixed, make load-soak ARGS='--seconds 120', and so on. docs/operations.md has the list.
SCENARIOS := $(addprefix load-,short long uploads questions mixed)
TRIALS := $(addprefix load-,autoscaling speedup overload fairness soak nodes failover sentinel monitoring sizing streaming corpus)

.PHONY: $(SCENARIOS) $(TRIALS) bench bench-documents bench-split bench-overhead bench-clients bench-vectors bench-review contracts entities check-containers up

$(SCENARIOS): load-%: setup
	@sh tests/get-redis.sh
	$(BIN)/python -m loadtests run $* $(ARGS)

$(TRIALS): load-%: setup
	@sh tests/get-redis.sh
	$(BIN)/python -m loadtests $* $(ARGS)

bench: setup
	$(if $(BOOK),,$(error Give a long UTF-8 text: make bench BOOK=moby_dick.txt))
	@sh tests/get-redis.sh
	$(BIN)/python -m loadtests.speed.models $(BOOK) $(ARGS)
	$(BIN)/python -m loadtests.speed.service $(BOOK)

bench-documents: setup
	$(if $(DATA),,$(error Give labelled documents or questions: make bench-documents DATA=covidqa.jsonl))
	$(BIN)/python -m loadtests.speed.documents speed $(DATA) $(ARGS)

bench-split bench-overhead bench-clients: setup
	$(if $(BOOK),,$(error Give a long UTF-8 text: make $@ BOOK=moby_dick.txt))
	@sh tests/get-redis.sh
	$(BIN)/python -m loadtests.speed.$(@:bench-%=%) $(BOOK) $(ARGS)

bench-vectors: setup
	$(if $(DATA),,$(error Give a data set of long documents: make bench-vectors DATA=covidqa.jsonl))
	$(BIN)/python -m loadtests.speed.vectors $(DATA) $(ARGS)

bench-review: setup
	$(if $(DATA),,$(error Give a data set of contracts: make bench-review DATA=cuad.train.jsonl))
	$(BIN)/python -m loadtests.speed.review $(DATA) $(ARGS)

contracts: setup
	$(if $(DATA),,$(error Give two data sets: make contracts DATA='train.jsonl test.jsonl'))
	$(BIN)/python -m loadtests.quality.contracts $(DATA)

entities: setup
	$(if $(DATA),,$(error Give labelled spans: make entities DATA=test.conll))
	$(BIN)/python -m loadtests.quality.entities $(DATA) $(ARGS)

check-containers: setup
	$(BIN)/python -m loadtests containers $(ARGS)

up: .env
	docker compose up --build --detach --wait
	@echo 'API: http://127.0.0.1:8000, with the key in .env. Dashboard: http://127.0.0.1:3000.'

.env:
	umask 077 && key=$$($(PYTHON) -c 'import secrets; print(secrets.token_hex(24))') && \
	  echo "UNABRIDGED_API_KEY=$$key" > $@
