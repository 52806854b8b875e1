# docs/training.md explains these.
XLNET := build/models/example-xlnet
MEMORY := build/models/example-memory

.PHONY: demo-memory example-memory example-xlnet

demo-memory: setup
	@$(BIN)/python -m examples.memory_demo

example-memory: setup
	$(if $(DATA),,$(error Give documents with labelled spans: make example-memory DATA=train.jsonl))
	@sh tests/get-redis.sh
	$(BIN)/unabridged finetune $(DATA) --task tag --out $(MEMORY) \
	  --base ibm-granite/granite-embedding-small-english-r2 --window 256 --overlap 0 --memory 512 \
	  --freeze 3 --learning-rate 2e-4 --batch-size 2 --max-steps 300 --validation-share 0 $(ARGS)
	$(BIN)/python -m examples.serve_with_redis build/redis --model memory=$(MEMORY)

example-xlnet: setup
	$(if $(DATA),,$(error Give labelled documents: make example-xlnet DATA=train.jsonl))
	$(BIN)/unabridged finetune $(DATA) --out $(XLNET) \
	  --base sentence-transformers/all-MiniLM-L6-v2 --architecture xlnet --warm-start-steps 120 \
	  --window 64 --overlap 0 --memory 64 --freeze 3 --max-steps 300 --batch-size 4 \
	  --learning-rate 2e-4 --slice-tokens 8192 --validation-share 0.05
ifdef TEST
	@sh tests/get-redis.sh
	$(BIN)/python -m loadtests.quality.labels $(TEST) --model $(XLNET)
else
	$(BIN)/unabridged serve --model xlnet=$(XLNET)
endif
