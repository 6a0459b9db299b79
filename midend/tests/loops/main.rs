mod random_nests;
