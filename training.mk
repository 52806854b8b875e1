# docs/training.md explains both.
XLNET := build/models/example-xlnet

.PHONY: demo-memory example-xlnet

demo-memory: setup
	@$(BIN)/python -m examples.memory_demo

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
